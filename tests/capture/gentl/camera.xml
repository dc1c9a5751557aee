<?xml version="1.0" encoding="utf-8"?>
<!-- The camera of producer.c. -->
<RegisterDescription ModelName="Test" VendorName="Test" SchemaMajorVersion="1" SchemaMinorVersion="1"
    SchemaSubMinorVersion="0" xmlns="http://www.genicam.org/GenApi/Version_1_1">
  <Category Name="Root">
    <pFeature>Width</pFeature>
    <pFeature>GainSelector</pFeature>
    <pFeature>Gain</pFeature>
    <pFeature>TriggerSoftware</pFeature>
    <pFeature>Root</pFeature>
  </Category>
  <Port Name="Device"/>
  <Integer Name="TLParamsLocked"><Value>0</Value></Integer>
  <Integer Name="Width">
    <pIsLocked>TLParamsLocked</pIsLocked><pValue>WidthWord</pValue>
    <Min>8</Min><Max>256</Max><Inc>8</Inc>
  </Integer>
  <Integer Name="Height"><Value>8</Value></Integer>
  <IntSwissKnife Name="PayloadSize">
    <pVariable Name="W">Width</pVariable><Formula>W > 128 ? W * 8 : 1024</Formula>
  </IntSwissKnife>
  <Enumeration Name="PixelFormat">
    <EnumEntry Name="Mono8"><Value>0x01080001</Value></EnumEntry><Value>0x01080001</Value>
  </Enumeration>
  <Enumeration Name="GainSelector">
    <EnumEntry Name="Red"><Value>0</Value></EnumEntry>
    <EnumEntry Name="Blue"><Value>1</Value></EnumEntry>
    <pValue>GainIndex</pValue>
  </Enumeration>
  <Integer Name="GainIndex"><Value>0</Value></Integer>
  <Integer Name="Gain"><pValue>GainWord</pValue><Min>0</Min><Max>24</Max><Unit>dB</Unit></Integer>
  <Command Name="AcquisitionStart"><pValue>AcquiringWord</pValue><CommandValue>1</CommandValue></Command>
  <Command Name="AcquisitionStop"><pValue>AcquiringWord</pValue><CommandValue>0</CommandValue></Command>
  <Command Name="TriggerSoftware"><pValue>TriggerWord</pValue><CommandValue>1</CommandValue></Command>
  <IntReg Name="WidthWord">
    <Address>4</Address><Length>4</Length><AccessMode>RW</AccessMode><pPort>Device</pPort>
  </IntReg>
  <IntReg Name="AcquiringWord">
    <Address>8</Address><Length>4</Length><AccessMode>WO</AccessMode><pPort>Device</pPort>
  </IntReg>
  <IntReg Name="TriggerWord">
    <Address>12</Address><Length>4</Length><AccessMode>WO</AccessMode><pPort>Device</pPort>
  </IntReg>
  <IntReg Name="GainWord">
    <Address>16</Address><pIndex Offset="4">GainIndex</pIndex><Length>4</Length>
    <AccessMode>RW</AccessMode><pPort>Device</pPort>
  </IntReg>
</RegisterDescription>
