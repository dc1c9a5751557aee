<abi-corpus version='2.1' architecture='elf-amd-x86_64' soname='libgpuferry.so.0'>
  <elf-function-symbols>
    <elf-symbol name='gfy_alloc' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_capture_cancel' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_capture_close' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_capture_count' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_capture_describe' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_capture_descriptor' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_capture_flush' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_capture_next' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_capture_next_batch' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_capture_next_set' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_capture_open' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_capture_open_host' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_capture_open_vulkan' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_capture_release' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_capture_send' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_capture_start' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_capture_stop' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_close' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_copy' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_copy_3d' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_copy_batch' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_copy_from_array' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_copy_tensor' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_copy_tensors' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_copy_to_array' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_describe_gpu' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_feature_at' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_feature_get' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_feature_set' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_feed_commit' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_feed_end' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_feed_take' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_file_adopt' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_file_close' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_file_open' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_file_size' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_file_sync' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_free' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_last_error' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_open' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_peer_route' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_pin' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_pinned_address' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_port_read' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_port_write' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_query' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_rdma_export' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_rdma_flush' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_read' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_read_batch' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_read_tensors' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_record' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_recorder_close' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_recorder_open' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_route_bytes' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_route_name' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_serve' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_server_address' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_server_await' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_server_close' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_server_count' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_server_flush' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_server_open' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_status_name' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_unpin' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_version' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_vulkan_locate' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_vulkan_release' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_wait' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_write' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_write_batch' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='gfy_write_tensors' version='GPUFERRY_0.1' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='error.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <enum-decl name='gfy_status' naming-typedef-id='e716bba3' id='490dcd17'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='GFY_OK' value='0'/>
      <enumerator name='GFY_PENDING' value='1'/>
      <enumerator name='GFY_ERROR_ARGUMENT' value='2'/>
      <enumerator name='GFY_ERROR_NO_GPU' value='3'/>
      <enumerator name='GFY_ERROR_IO' value='4'/>
      <enumerator name='GFY_ERROR_NO_MEMORY' value='5'/>
      <enumerator name='GFY_ERROR_DRIVER' value='6'/>
      <enumerator name='GFY_ERROR_GPU_FAULT' value='7'/>
      <enumerator name='GFY_ERROR_UNSUPPORTED' value='8'/>
      <enumerator name='GFY_ERROR_FORKED' value='9'/>
      <enumerator name='GFY_ERROR_BUSY' value='10'/>
      <enumerator name='GFY_ERROR_TIMEOUT' value='11'/>
      <enumerator name='GFY_ERROR_CANCELLED' value='12'/>
      <enumerator name='GFY_END' value='13'/>
    </enum-decl>
    <typedef-decl name='gfy_status' type-id='490dcd17' id='e716bba3'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <function-decl name='gfy_status_name' mangled-name='gfy_status_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_status_name@@GPUFERRY_0.1'>
      <parameter type-id='e716bba3' name='status'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='gfy_last_error' mangled-name='gfy_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_last_error@@GPUFERRY_0.1'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='gfy_version' mangled-name='gfy_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_version@@GPUFERRY_0.1'>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='capture.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='8192' id='b54ce520'>
      <subrange length='1024' type-id='f0981eeb' id='c60446f8'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='2048' id='d1617432'>
      <subrange length='256' type-id='f0981eeb' id='36e5b9fa'/>
    </array-type-def>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <enum-decl name='gfy_capture_policy' naming-typedef-id='d931bfa8' id='e0bd0ef4'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='GFY_CAPTURE_EVERY' value='0'/>
      <enumerator name='GFY_CAPTURE_NEWEST' value='1'/>
    </enum-decl>
    <enum-decl name='gfy_capture_route' naming-typedef-id='3120f95f' id='30dc5c93'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='GFY_CAPTURE_DIRECT' value='0'/>
      <enumerator name='GFY_CAPTURE_PINNED' value='1'/>
      <enumerator name='GFY_CAPTURE_STAGED' value='2'/>
      <enumerator name='GFY_CAPTURE_HOST' value='3'/>
    </enum-decl>
    <type-decl name='float' size-in-bits='32' id='a6c45d85'/>
    <array-type-def dimensions='1' type-id='a6c45d85' size-in-bits='96' id='c723f882'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a58b3c71' size-in-bits='768' id='baecb554'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <class-decl name='gfy_capture' size-in-bits='166464' is-struct='yes' visibility='default' id='e8379596'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='ring' type-id='63b3e9b3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='19968'>
        <var-decl name='destination' type-id='2918568f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='20032'>
        <var-decl name='conversion' type-id='2f0f26fd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='20480'>
        <var-decl name='kind' type-id='2d095fba' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='20544'>
        <var-decl name='source' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='20608'>
        <var-decl name='name' type-id='d5f5f95e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='110912'>
        <var-decl name='process_id' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='110976'>
        <var-decl name='options' type-id='b622aa08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='111552'>
        <var-decl name='stride' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='111616'>
        <var-decl name='proven' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='111680'>
        <var-decl name='max_sent_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='111808'>
        <var-decl name='recorded_turns' type-id='e7530dc2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='144576'>
        <var-decl name='mirror_lock' type-id='186896b6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='144608'>
        <var-decl name='slots_were_given' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='144616'>
        <var-decl name='owns_slots' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='144624'>
        <var-decl name='halted' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='144640'>
        <var-decl name='next_watched' type-id='71c3e27c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='144704'>
        <var-decl name='thread_lock' type-id='186896b6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='144768'>
        <var-decl name='thread' type-id='4d787ed6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='144864'>
        <var-decl name='start_failure' type-id='3ad2f819' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='153088'>
        <var-decl name='numbering' type-id='92669740' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='153600'>
        <var-decl name='device_lock' type-id='186896b6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='153664'>
        <var-decl name='settings' type-id='1105f213' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='153920'>
        <var-decl name='info' type-id='f2e84f56' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='156224'>
        <var-decl name='device' type-id='d1617432' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='158272'>
        <var-decl name='reason' type-id='b54ce520' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gfy_capture_counts' size-in-bits='704' is-struct='yes' naming-typedef-id='3e9bda52' visibility='default' id='23f6820b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='produced' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='delivered' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='lost' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='overrun' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='superseded' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='missed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='damaged' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='waiting' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='unmatched' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='reopened' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gfy_capture_info' size-in-bits='2304' is-struct='yes' naming-typedef-id='f2e84f56' visibility='default' id='f03ee9af'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='device' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='route' type-id='3120f95f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='route_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reason' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='slots' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='slot_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='frames_per_second' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='image' type-id='0b45c236' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='converted' type-id='0b45c236' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2240'>
        <var-decl name='port_url' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gfy_capture_options' size-in-bits='576' is-struct='yes' naming-typedef-id='b622aa08' visibility='default' id='be9b0c0f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='slots' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='policy' type-id='d931bfa8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='require_direct' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='stopped' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='reopen' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='convert' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='yuv' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='mean' type-id='c723f882' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='480'>
        <var-decl name='scale' type-id='c723f882' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gfy_image' size-in-bits='896' is-struct='yes' naming-typedef-id='0b45c236' visibility='default' id='e7926c81'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='format' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='width' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='height' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='plane_count' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='planes' type-id='baecb554' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gfy_plane' size-in-bits='192' is-struct='yes' naming-typedef-id='a58b3c71' visibility='default' id='ae78bd66'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='offset' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='pitch' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c'/>
    <typedef-decl name='gfy_capture' type-id='e8379596' id='80fe42dd'/>
    <typedef-decl name='gfy_capture_counts' type-id='23f6820b' id='3e9bda52'/>
    <typedef-decl name='gfy_capture_info' type-id='f03ee9af' id='f2e84f56'/>
    <typedef-decl name='gfy_capture_options' type-id='be9b0c0f' id='b622aa08'/>
    <typedef-decl name='gfy_capture_policy' type-id='e0bd0ef4' id='d931bfa8'/>
    <typedef-decl name='gfy_capture_route' type-id='30dc5c93' id='3120f95f'/>
    <typedef-decl name='gfy_image' type-id='e7926c81' id='0b45c236'/>
    <typedef-decl name='gfy_plane' type-id='ae78bd66' id='a58b3c71'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='32768' id='e7530dc2'>
      <subrange length='1024' type-id='f0981eeb' id='c60446f8'/>
    </array-type-def>
    <qualified-type-def type-id='f2e84f56' const='yes' id='8d960bc6'/>
    <pointer-type-def type-id='8d960bc6' size-in-bits='64' id='cf34c484'/>
    <pointer-type-def type-id='cf34c484' size-in-bits='64' id='de119dea'/>
    <qualified-type-def type-id='b622aa08' const='yes' id='b241d9f8'/>
    <pointer-type-def type-id='b241d9f8' size-in-bits='64' id='6fa9e596'/>
    <qualified-type-def type-id='b600b60b' const='yes' id='99725db4'/>
    <pointer-type-def type-id='99725db4' size-in-bits='64' id='2d095fba'/>
    <pointer-type-def type-id='20142f07' size-in-bits='64' id='2918568f'/>
    <pointer-type-def type-id='80fe42dd' size-in-bits='64' id='71c3e27c'/>
    <pointer-type-def type-id='71c3e27c' size-in-bits='64' id='6d5d4d62'/>
    <pointer-type-def type-id='3e9bda52' size-in-bits='64' id='640339fb'/>
    <pointer-type-def type-id='d1b96363' size-in-bits='64' id='1105f213'/>
    <class-decl name='gfy_engine' size-in-bits='24448' is-struct='yes' visibility='default' id='2ff54ebe'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='cuda' type-id='d5b68021' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='6592'>
        <var-decl name='process' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='6656'>
        <var-decl name='contexts' type-id='e9ad63f6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='23808'>
        <var-decl name='allocations_lock' type-id='186896b6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='23872'>
        <var-decl name='allocations' type-id='7f49e879' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='23936'>
        <var-decl name='peer_policy' type-id='a99ecc3b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='24000'>
        <var-decl name='peers_listed' type-id='d8e6b335' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='24128'>
        <var-decl name='watchdog' type-id='4d787ed6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='24224'>
        <var-decl name='members_lock' type-id='186896b6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='24256'>
        <var-decl name='members' type-id='9c70c87c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='24320'>
        <var-decl name='next_open' type-id='243dd8e4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='24384'>
        <var-decl name='visitors' type-id='f0981eec' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='os_thread' is-struct='yes' visibility='default' is-declaration-only='yes' id='50343b00'/>
    <class-decl name='setting' is-struct='yes' visibility='default' is-declaration-only='yes' id='d1b96363'/>
    <class-decl name='error' is-struct='yes' visibility='default' is-declaration-only='yes' id='3ad2f819'/>
    <function-decl name='gfy_capture_open' mangled-name='gfy_capture_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_capture_open@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='80f4b756' name='source'/>
      <parameter type-id='6fa9e596' name='options'/>
      <parameter type-id='6d5d4d62' name='capture'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_capture_open_host' mangled-name='gfy_capture_open_host' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_capture_open_host@@GPUFERRY_0.1'>
      <parameter type-id='80f4b756' name='source'/>
      <parameter type-id='6fa9e596' name='options'/>
      <parameter type-id='6d5d4d62' name='capture'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_capture_close' mangled-name='gfy_capture_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_capture_close@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_capture_describe' mangled-name='gfy_capture_describe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_capture_describe@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='de119dea' name='info'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_capture_count' mangled-name='gfy_capture_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_capture_count@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='640339fb' name='counts'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <class-decl name='conversion' is-struct='yes' visibility='default' is-declaration-only='yes' id='2f0f26fd'/>
    <class-decl name='destination' is-struct='yes' visibility='default' is-declaration-only='yes' id='20142f07'/>
    <class-decl name='numbering' is-struct='yes' visibility='default' is-declaration-only='yes' id='92669740'/>
    <class-decl name='ring' is-struct='yes' visibility='default' is-declaration-only='yes' id='63b3e9b3'/>
    <class-decl name='source_name' is-struct='yes' visibility='default' is-declaration-only='yes' id='d5f5f95e'/>
    <class-decl name='source_kind' is-struct='yes' visibility='default' is-declaration-only='yes' id='b600b60b'/>
  </abi-instr>
  <abi-instr address-size='64' path='consumer.c' language='LANG_C11'>
    <enum-decl name='gfy_clock' naming-typedef-id='0f46d1d1' id='6e71b585'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='GFY_CLOCK_MONOTONIC' value='0'/>
      <enumerator name='GFY_CLOCK_REALTIME' value='1'/>
      <enumerator name='GFY_CLOCK_DEVICE' value='2'/>
    </enum-decl>
    <enum-decl name='gfy_frame_status' naming-typedef-id='e18e20e1' id='a5ed8d35'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='GFY_FRAME_GOOD' value='0'/>
      <enumerator name='GFY_FRAME_DAMAGED' value='1'/>
      <enumerator name='GFY_FRAME_INCOMPLETE' value='2'/>
      <enumerator name='GFY_FRAME_BAD_LENGTH' value='3'/>
    </enum-decl>
    <class-decl name='gfy_frame' size-in-bits='1472' is-struct='yes' naming-typedef-id='d27093b2' visibility='default' id='d7b9b2f1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='address' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='host' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='sequence' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='timestamp_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='clock' type-id='0f46d1d1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='status' type-id='e18e20e1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='arrival_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='image' type-id='0b45c236' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='tags' type-id='6f6d70c7' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gfy_clock' type-id='6e71b585' id='0f46d1d1'/>
    <typedef-decl name='gfy_frame' type-id='d7b9b2f1' id='d27093b2'/>
    <typedef-decl name='gfy_frame_status' type-id='a5ed8d35' id='e18e20e1'/>
    <array-type-def dimensions='1' type-id='8f92235e' size-in-bits='128' id='6f6d70c7'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <qualified-type-def type-id='d27093b2' const='yes' id='e28bba42'/>
    <pointer-type-def type-id='e28bba42' size-in-bits='64' id='09f671b8'/>
    <pointer-type-def type-id='09f671b8' size-in-bits='64' id='40f4c8d6'/>
    <qualified-type-def type-id='8f92235e' const='yes' id='b9930aae'/>
    <pointer-type-def type-id='b9930aae' size-in-bits='64' id='a6798dcc'/>
    <pointer-type-def type-id='33dbba72' size-in-bits='64' id='b6ef026b'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <class-decl name='CUstream_st' is-struct='yes' visibility='default' is-declaration-only='yes' id='20f43441'/>
    <function-decl name='gfy_capture_next_batch' mangled-name='gfy_capture_next_batch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_capture_next_batch@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='40f4c8d6' name='frames'/>
      <parameter type-id='b59d7dce' name='most'/>
      <parameter type-id='78c01427' name='count'/>
      <parameter type-id='95e97e5e' name='timeout_ms'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_capture_next' mangled-name='gfy_capture_next' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_capture_next@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='40f4c8d6' name='frame'/>
      <parameter type-id='95e97e5e' name='timeout_ms'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_capture_release' mangled-name='gfy_capture_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_capture_release@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='09f671b8' name='frame'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_capture_cancel' mangled-name='gfy_capture_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_capture_cancel@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_capture_descriptor' mangled-name='gfy_capture_descriptor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_capture_descriptor@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='b6ef026b' name='descriptor'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_capture_send' mangled-name='gfy_capture_send' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_capture_send@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='eaa32e2f' name='src'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='a6798dcc' name='tags'/>
      <parameter type-id='95e97e5e' name='timeout_ms'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_capture_flush' mangled-name='gfy_capture_flush' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_capture_flush@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='95e97e5e' name='timeout_ms'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='control.c' language='LANG_C11'>
    <qualified-type-def type-id='71c3e27c' const='yes' id='ec5fd2e7'/>
    <pointer-type-def type-id='ec5fd2e7' size-in-bits='64' id='e7d8d8b7'/>
    <function-decl name='gfy_capture_start' mangled-name='gfy_capture_start' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_capture_start@@GPUFERRY_0.1'>
      <parameter type-id='e7d8d8b7' name='captures'/>
      <parameter type-id='b59d7dce' name='count'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_capture_stop' mangled-name='gfy_capture_stop' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_capture_stop@@GPUFERRY_0.1'>
      <parameter type-id='e7d8d8b7' name='captures'/>
      <parameter type-id='b59d7dce' name='count'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='destination.c' language='LANG_C11'>
    <class-decl name='gfy_vulkan_device' size-in-bits='704' is-struct='yes' naming-typedef-id='5e060949' visibility='default' id='c6edae36'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='get_instance_proc_addr' type-id='c8cd3a2b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='instance' type-id='5c1a93e0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='physical_device' type-id='636058d0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='device' type-id='23bb09eb' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='timeline_semaphore' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='buffer_usage' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='queue' type-id='bb9a7b60' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='queue_family' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='lock_queue' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='unlock_queue' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gfy_vulkan_place' size-in-bits='384' is-struct='yes' naming-typedef-id='5d91445a' visibility='default' id='3d4b8eb7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='buffer' type-id='68120eb3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='range' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='index' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='ready' type-id='23950f8b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='ready_value' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='VkSemaphore' type-id='23950f8b' id='b90bac47'/>
    <typedef-decl name='gfy_vulkan_device' type-id='c6edae36' id='5e060949'/>
    <typedef-decl name='gfy_vulkan_place' type-id='3d4b8eb7' id='5d91445a'/>
    <pointer-type-def type-id='55318a33' size-in-bits='64' id='68120eb3'/>
    <pointer-type-def type-id='e8000afb' size-in-bits='64' id='23bb09eb'/>
    <pointer-type-def type-id='585fcb02' size-in-bits='64' id='5c1a93e0'/>
    <pointer-type-def type-id='ab086272' size-in-bits='64' id='636058d0'/>
    <pointer-type-def type-id='99185402' size-in-bits='64' id='bb9a7b60'/>
    <pointer-type-def type-id='01ba76ab' size-in-bits='64' id='23950f8b'/>
    <qualified-type-def type-id='5e060949' const='yes' id='930e18b9'/>
    <pointer-type-def type-id='930e18b9' size-in-bits='64' id='1230af69'/>
    <qualified-type-def type-id='5d91445a' const='yes' id='3fed6bea'/>
    <pointer-type-def type-id='3fed6bea' size-in-bits='64' id='62c09f40'/>
    <pointer-type-def type-id='62c09f40' size-in-bits='64' id='df3af3de'/>
    <pointer-type-def type-id='ee076206' size-in-bits='64' id='953b12f8'/>
    <pointer-type-def type-id='a8b78ebf' size-in-bits='64' id='c8cd3a2b'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <class-decl name='VkBuffer_T' is-struct='yes' visibility='default' is-declaration-only='yes' id='55318a33'/>
    <class-decl name='VkDevice_T' is-struct='yes' visibility='default' is-declaration-only='yes' id='e8000afb'/>
    <class-decl name='VkInstance_T' is-struct='yes' visibility='default' is-declaration-only='yes' id='585fcb02'/>
    <class-decl name='VkPhysicalDevice_T' is-struct='yes' visibility='default' is-declaration-only='yes' id='ab086272'/>
    <class-decl name='VkQueue_T' is-struct='yes' visibility='default' is-declaration-only='yes' id='99185402'/>
    <class-decl name='VkSemaphore_T' is-struct='yes' visibility='default' is-declaration-only='yes' id='01ba76ab'/>
    <class-decl name='os_thread' is-struct='yes' visibility='default' is-declaration-only='yes' id='50343b01'/>
    <class-decl name='setting' is-struct='yes' visibility='default' is-declaration-only='yes' id='d1b96364'/>
    <class-decl name='source_kind' is-struct='yes' visibility='default' is-declaration-only='yes' id='b600b60c'/>
    <function-decl name='gfy_capture_open_vulkan' mangled-name='gfy_capture_open_vulkan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_capture_open_vulkan@@GPUFERRY_0.1'>
      <parameter type-id='1230af69' name='device'/>
      <parameter type-id='80f4b756' name='source'/>
      <parameter type-id='6fa9e596' name='options'/>
      <parameter type-id='6d5d4d62' name='capture'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_vulkan_locate' mangled-name='gfy_vulkan_locate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_vulkan_locate@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='09f671b8' name='frame'/>
      <parameter type-id='df3af3de' name='place'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_vulkan_release' mangled-name='gfy_vulkan_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_vulkan_release@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='09f671b8' name='frame'/>
      <parameter type-id='b90bac47' name='released'/>
      <parameter type-id='9c313c2d' name='value'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-type size-in-bits='64' id='ee076206'>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='a8b78ebf'>
      <parameter type-id='5c1a93e0'/>
      <parameter type-id='80f4b756'/>
      <return type-id='953b12f8'/>
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='features.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='1024' id='e3204322'>
      <subrange length='128' type-id='f0981eeb' id='1eb1687a'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='20480' id='07275e84'>
      <subrange length='2560' type-id='f0981eeb' id='ce38e17c'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='256' id='16dc656a'>
      <subrange length='32' type-id='f0981eeb' id='ae5bde82'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='4096' id='9b924fd5'>
      <subrange length='512' type-id='f0981eeb' id='c11630dd'/>
    </array-type-def>
    <enum-decl name='gfy_feature_type' naming-typedef-id='a0882e42' id='e7210d9e'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='GFY_FEATURE_INTEGER' value='0'/>
      <enumerator name='GFY_FEATURE_FLOAT' value='1'/>
      <enumerator name='GFY_FEATURE_BOOLEAN' value='2'/>
      <enumerator name='GFY_FEATURE_CHOICE' value='3'/>
      <enumerator name='GFY_FEATURE_TEXT' value='4'/>
      <enumerator name='GFY_FEATURE_COMMAND' value='5'/>
    </enum-decl>
    <class-decl name='gfy_feature' size-in-bits='28352' is-struct='yes' naming-typedef-id='92365639' visibility='default' id='a2093592'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='type' type-id='a0882e42' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='readable' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='writable' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='number' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='minimum' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='maximum' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='step' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='name' type-id='e3204322' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='value' type-id='d1617432' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3520'>
        <var-decl name='unit' type-id='16dc656a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3776'>
        <var-decl name='description' type-id='9b924fd5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='7872'>
        <var-decl name='choices' type-id='07275e84' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gfy_feature' type-id='a2093592' id='92365639'/>
    <typedef-decl name='gfy_feature_type' type-id='e7210d9e' id='a0882e42'/>
    <pointer-type-def type-id='92365639' size-in-bits='64' id='5dd9f370'/>
    <function-decl name='gfy_feature_at' mangled-name='gfy_feature_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_feature_at@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='b59d7dce' name='index'/>
      <parameter type-id='5dd9f370' name='feature'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_feature_get' mangled-name='gfy_feature_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_feature_get@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='5dd9f370' name='feature'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_feature_set' mangled-name='gfy_feature_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_feature_set@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='80f4b756' name='value'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='recorder.c' language='LANG_C11'>
    <typedef-decl name='gfy_recorder' type-id='49a2c4fa' id='a9a547d7'/>
    <pointer-type-def type-id='a9a547d7' size-in-bits='64' id='0a78c9d8'/>
    <pointer-type-def type-id='0a78c9d8' size-in-bits='64' id='6e25e7f6'/>
    <class-decl name='CUstream_st' is-struct='yes' visibility='default' is-declaration-only='yes' id='20f43442'/>
    <class-decl name='gfy_recorder' is-struct='yes' visibility='default' is-declaration-only='yes' id='49a2c4fa'/>
    <function-decl name='gfy_recorder_open' mangled-name='gfy_recorder_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_recorder_open@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='f0981eec' name='flags'/>
      <parameter type-id='6e25e7f6' name='recorder'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_record' mangled-name='gfy_record' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_record@@GPUFERRY_0.1'>
      <parameter type-id='0a78c9d8' name='recorder'/>
      <parameter type-id='09f671b8' name='frame'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_recorder_close' mangled-name='gfy_recorder_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_recorder_close@@GPUFERRY_0.1'>
      <parameter type-id='0a78c9d8' name='recorder'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='server.c' language='LANG_C11'>
    <enum-decl name='gfy_pace' naming-typedef-id='f65b106e' id='2bfe1dd2'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='GFY_PACE_AUTO' value='0'/>
      <enumerator name='GFY_PACE_WAIT' value='1'/>
      <enumerator name='GFY_PACE_DROP' value='2'/>
    </enum-decl>
    <enum-decl name='gfy_share' naming-typedef-id='63d42e24' id='f607f740'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='GFY_SHARE_ALL' value='0'/>
      <enumerator name='GFY_SHARE_ONE' value='1'/>
    </enum-decl>
    <class-decl name='gfy_server_counts' size-in-bits='640' is-struct='yes' naming-typedef-id='5d14d27b' visibility='default' id='ab2b452c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='served' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='sent' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='lost' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='waiting' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='deliveries' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='skipped' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='receivers' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='failed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='refused' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gfy_server_options' size-in-bits='256' is-struct='yes' naming-typedef-id='48fdbcdf' visibility='default' id='69de7506'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='share' type-id='63d42e24' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='pace' type-id='f65b106e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='key_file' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='timeout_ms' type-id='95e97e5e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gfy_pace' type-id='2bfe1dd2' id='f65b106e'/>
    <typedef-decl name='gfy_server' type-id='b4f32277' id='68d1dc26'/>
    <typedef-decl name='gfy_server_counts' type-id='ab2b452c' id='5d14d27b'/>
    <typedef-decl name='gfy_server_options' type-id='69de7506' id='48fdbcdf'/>
    <typedef-decl name='gfy_share' type-id='f607f740' id='63d42e24'/>
    <qualified-type-def type-id='48fdbcdf' const='yes' id='1a2b70ef'/>
    <pointer-type-def type-id='1a2b70ef' size-in-bits='64' id='f762861f'/>
    <pointer-type-def type-id='68d1dc26' size-in-bits='64' id='d284ffff'/>
    <pointer-type-def type-id='d284ffff' size-in-bits='64' id='3c5ebc4f'/>
    <pointer-type-def type-id='5d14d27b' size-in-bits='64' id='e6256b6a'/>
    <class-decl name='CUstream_st' is-struct='yes' visibility='default' is-declaration-only='yes' id='20f43443'/>
    <function-decl name='gfy_server_open' mangled-name='gfy_server_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_server_open@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='80f4b756' name='address'/>
      <parameter type-id='f762861f' name='options'/>
      <parameter type-id='3c5ebc4f' name='server'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_server_address' mangled-name='gfy_server_address' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_server_address@@GPUFERRY_0.1'>
      <parameter type-id='d284ffff' name='server'/>
      <parameter type-id='7d3cd834' name='address'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_serve' mangled-name='gfy_serve' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_serve@@GPUFERRY_0.1'>
      <parameter type-id='d284ffff' name='server'/>
      <parameter type-id='09f671b8' name='frame'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_server_count' mangled-name='gfy_server_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_server_count@@GPUFERRY_0.1'>
      <parameter type-id='d284ffff' name='server'/>
      <parameter type-id='e6256b6a' name='counts'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_server_await' mangled-name='gfy_server_await' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_server_await@@GPUFERRY_0.1'>
      <parameter type-id='d284ffff' name='server'/>
      <parameter type-id='b59d7dce' name='receivers'/>
      <parameter type-id='95e97e5e' name='timeout_ms'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_server_flush' mangled-name='gfy_server_flush' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_server_flush@@GPUFERRY_0.1'>
      <parameter type-id='d284ffff' name='server'/>
      <parameter type-id='95e97e5e' name='timeout_ms'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_server_close' mangled-name='gfy_server_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_server_close@@GPUFERRY_0.1'>
      <parameter type-id='d284ffff' name='server'/>
      <parameter type-id='e6256b6a' name='counts'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <class-decl name='gfy_server' is-struct='yes' visibility='default' is-declaration-only='yes' id='b4f32277'/>
  </abi-instr>
  <abi-instr address-size='64' path='sets.c' language='LANG_C11'>
    <enum-decl name='gfy_match' naming-typedef-id='a232f2da' id='26cd420e'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='GFY_MATCH_SEQUENCE' value='0'/>
      <enumerator name='GFY_MATCH_TIMESTAMP' value='1'/>
      <enumerator name='GFY_MATCH_ARRIVAL' value='2'/>
    </enum-decl>
    <typedef-decl name='gfy_match' type-id='26cd420e' id='a232f2da'/>
    <qualified-type-def type-id='2f705439' const='yes' id='5a801829'/>
    <pointer-type-def type-id='5a801829' size-in-bits='64' id='7aa5ccb9'/>
    <class-decl name='CUstream_st' is-struct='yes' visibility='default' is-declaration-only='yes' id='20f43444'/>
    <function-decl name='gfy_capture_next_set' mangled-name='gfy_capture_next_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_capture_next_set@@GPUFERRY_0.1'>
      <parameter type-id='e7d8d8b7' name='captures'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='40f4c8d6' name='frames'/>
      <parameter type-id='a232f2da' name='match'/>
      <parameter type-id='9c313c2d' name='tolerance'/>
      <parameter type-id='95e97e5e' name='timeout_ms'/>
      <parameter type-id='7aa5ccb9' name='streams'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='feed.c' language='LANG_C11'>
    <enum-decl name='gfy_fate' naming-typedef-id='fe3f1c57' id='ce6bd9eb'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='GFY_FATE_UNUSED' value='0'/>
      <enumerator name='GFY_FATE_DELIVERED' value='1'/>
      <enumerator name='GFY_FATE_DROPPED' value='2'/>
    </enum-decl>
    <class-decl name='gfy_commit' size-in-bits='640' is-struct='yes' naming-typedef-id='0162ae08' visibility='default' id='60f21581'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='buffer' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='offset' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='sequence' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='timestamp_ns' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='clock' type-id='0f46d1d1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='status' type-id='e18e20e1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='image' type-id='ddca7164' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='tags' type-id='6f6d70c7' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gfy_commit' type-id='60f21581' id='0162ae08'/>
    <typedef-decl name='gfy_fate' type-id='ce6bd9eb' id='fe3f1c57'/>
    <qualified-type-def type-id='0162ae08' const='yes' id='9e98dc78'/>
    <pointer-type-def type-id='9e98dc78' size-in-bits='64' id='fca2d516'/>
    <qualified-type-def type-id='0b45c236' const='yes' id='dca137a6'/>
    <pointer-type-def type-id='dca137a6' size-in-bits='64' id='ddca7164'/>
    <pointer-type-def type-id='fe3f1c57' size-in-bits='64' id='f5a1fdd0'/>
    <function-decl name='gfy_feed_take' mangled-name='gfy_feed_take' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_feed_take@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='63e171df' name='buffer'/>
      <parameter type-id='f5a1fdd0' name='fate'/>
      <parameter type-id='95e97e5e' name='timeout_ms'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_feed_commit' mangled-name='gfy_feed_commit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_feed_commit@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='fca2d516' name='commit'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_feed_end' mangled-name='gfy_feed_end' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_feed_end@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='80f4b756' name='failure'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='ports.c' language='LANG_C11'>
    <function-decl name='gfy_port_read' mangled-name='gfy_port_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_port_read@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='9c313c2d' name='address'/>
      <parameter type-id='eaa32e2f' name='dst'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_port_write' mangled-name='gfy_port_write' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_port_write@@GPUFERRY_0.1'>
      <parameter type-id='71c3e27c' name='capture'/>
      <parameter type-id='9c313c2d' name='address'/>
      <parameter type-id='eaa32e2f' name='src'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='batch.c' language='LANG_C11'>
    <class-decl name='gfy_piece' size-in-bits='192' is-struct='yes' naming-typedef-id='c53ae639' visibility='default' id='59085b76'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='dst' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='src' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gfy_piece' type-id='59085b76' id='c53ae639'/>
    <qualified-type-def type-id='c53ae639' const='yes' id='41105c09'/>
    <pointer-type-def type-id='41105c09' size-in-bits='64' id='8fc10b19'/>
    <function-decl name='gfy_copy_batch' mangled-name='gfy_copy_batch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_copy_batch@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='8fc10b19' name='pieces'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='copy.c' language='LANG_C11'>
    <class-decl name='gfy_array' size-in-bits='320' is-struct='yes' naming-typedef-id='78fc27ea' visibility='default' id='c5d9f269'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='handle' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='gpu' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='x_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='row' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='slice' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gfy_extent' size-in-bits='192' is-struct='yes' naming-typedef-id='bd7cabcd' visibility='default' id='4fa30bcc'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='width_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rows' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='slices' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gfy_pitch' size-in-bits='128' is-struct='yes' naming-typedef-id='9646aebd' visibility='default' id='00ac4b1a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='row' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='slice' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gfy_array' type-id='c5d9f269' id='78fc27ea'/>
    <typedef-decl name='gfy_extent' type-id='4fa30bcc' id='bd7cabcd'/>
    <typedef-decl name='gfy_pitch' type-id='00ac4b1a' id='9646aebd'/>
    <function-decl name='gfy_copy' mangled-name='gfy_copy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_copy@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='eaa32e2f' name='dst'/>
      <parameter type-id='eaa32e2f' name='src'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_copy_3d' mangled-name='gfy_copy_3d' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_copy_3d@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='eaa32e2f' name='dst'/>
      <parameter type-id='9646aebd' name='dst_pitch'/>
      <parameter type-id='eaa32e2f' name='src'/>
      <parameter type-id='9646aebd' name='src_pitch'/>
      <parameter type-id='bd7cabcd' name='extent'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_copy_to_array' mangled-name='gfy_copy_to_array' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_copy_to_array@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='78fc27ea' name='dst'/>
      <parameter type-id='eaa32e2f' name='src'/>
      <parameter type-id='9646aebd' name='src_pitch'/>
      <parameter type-id='bd7cabcd' name='extent'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_copy_from_array' mangled-name='gfy_copy_from_array' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_copy_from_array@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='eaa32e2f' name='dst'/>
      <parameter type-id='9646aebd' name='dst_pitch'/>
      <parameter type-id='78fc27ea' name='src'/>
      <parameter type-id='bd7cabcd' name='extent'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='tensor.c' language='LANG_C11'>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='gfy_tensor' size-in-bits='384' is-struct='yes' naming-typedef-id='5984ddd0' visibility='default' id='e09c7d2d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='type' type-id='a88905a9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='dimensions' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='shape' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='strides' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='strides_in_bytes' type-id='95e97e5e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gfy_type' size-in-bits='48' is-struct='yes' naming-typedef-id='a88905a9' visibility='default' id='93b5aa3c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='code' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8'>
        <var-decl name='bits' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16'>
        <var-decl name='lanes' type-id='149c6638' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='swapped' type-id='b96825af' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__uint16_t' type-id='f0981eed' id='253c2d2a'/>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='gfy_tensor' type-id='e09c7d2d' id='5984ddd0'/>
    <typedef-decl name='gfy_type' type-id='93b5aa3c' id='a88905a9'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='uint16_t' type-id='253c2d2a' id='149c6638'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <type-decl name='unsigned short int' size-in-bits='16' id='f0981eed'/>
    <qualified-type-def type-id='5984ddd0' const='yes' id='08b83040'/>
    <pointer-type-def type-id='08b83040' size-in-bits='64' id='23f436de'/>
    <qualified-type-def type-id='9da381c4' const='yes' id='f07b7694'/>
    <pointer-type-def type-id='f07b7694' size-in-bits='64' id='505bed1a'/>
    <function-decl name='gfy_copy_tensor' mangled-name='gfy_copy_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_copy_tensor@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='23f436de' name='dst'/>
      <parameter type-id='23f436de' name='src'/>
      <parameter type-id='f0981eec' name='flags'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_copy_tensors' mangled-name='gfy_copy_tensors' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_copy_tensors@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='23f436de' name='dsts'/>
      <parameter type-id='23f436de' name='srcs'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='f0981eec' name='flags'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='alloc.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <enum-decl name='gfy_memory' naming-typedef-id='4730b97a' id='4a60cb16'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='GFY_MEMORY_DEVICE' value='0'/>
      <enumerator name='GFY_MEMORY_PINNED' value='1'/>
      <enumerator name='GFY_MEMORY_RDMA' value='2'/>
    </enum-decl>
    <enum-decl name='peer_policy' id='a99ecc3b'>
      <underlying-type type-id='9cac1fee'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <class-decl name='engine_member' size-in-bits='192' is-struct='yes' visibility='default' id='514baab6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='close' type-id='62d064b1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='next' type-id='9c70c87c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='link' type-id='9b8b5f62' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gfy_engine' size-in-bits='24448' is-struct='yes' visibility='default' id='2ff54ebe'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='cuda' type-id='d5b68021' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='6592'>
        <var-decl name='process' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='6656'>
        <var-decl name='contexts' type-id='e9ad63f6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='23808'>
        <var-decl name='allocations_lock' type-id='186896b6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='23872'>
        <var-decl name='allocations' type-id='7f49e879' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='23936'>
        <var-decl name='peer_policy' type-id='a99ecc3b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='24000'>
        <var-decl name='peers_listed' type-id='d8e6b335' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='24128'>
        <var-decl name='watchdog' type-id='4d787ed6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='24224'>
        <var-decl name='members_lock' type-id='186896b6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='24256'>
        <var-decl name='members' type-id='9c70c87c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='24320'>
        <var-decl name='next_open' type-id='243dd8e4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='24384'>
        <var-decl name='visitors' type-id='f0981eec' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='gfy_engine' type-id='2ff54ebe' id='50708d3f'/>
    <typedef-decl name='gfy_memory' type-id='4a60cb16' id='4730b97a'/>
    <typedef-decl name='os_mutex' type-id='627966d3' id='186896b6'/>
    <typedef-decl name='os_thread' type-id='50343b02' id='eb43841b'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <pointer-type-def type-id='c894953d' size-in-bits='64' id='d8e6b335'/>
    <pointer-type-def type-id='514baab6' size-in-bits='64' id='9c70c87c'/>
    <pointer-type-def type-id='9c70c87c' size-in-bits='64' id='9b8b5f62'/>
    <pointer-type-def type-id='50708d3f' size-in-bits='64' id='243dd8e4'/>
    <pointer-type-def type-id='95e97e5e' size-in-bits='64' id='7292109c'/>
    <pointer-type-def type-id='eb43841b' size-in-bits='64' id='4d787ed6'/>
    <pointer-type-def type-id='11eaa4f5' size-in-bits='64' id='62d064b1'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <class-decl name='os_thread' is-struct='yes' visibility='default' is-declaration-only='yes' id='50343b02'/>
    <type-decl name='void' id='48b5725f'/>
    <class-decl name='cuda_driver' is-struct='yes' visibility='default' is-declaration-only='yes' id='d5b68021'/>
    <function-decl name='gfy_alloc' mangled-name='gfy_alloc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_alloc@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='4730b97a' name='kind'/>
      <parameter type-id='95e97e5e' name='gpu'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='63e171df' name='address'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_free' mangled-name='gfy_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_free@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='eaa32e2f' name='address'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_rdma_export' mangled-name='gfy_rdma_export' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_rdma_export@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='eaa32e2f' name='address'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='7292109c' name='descriptor'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_rdma_flush' mangled-name='gfy_rdma_flush' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_rdma_flush@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='eaa32e2f' name='address'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <class-decl name='gpu_contexts' is-struct='yes' visibility='default' is-declaration-only='yes' id='e9ad63f6'/>
    <class-decl name='intervals' is-struct='yes' visibility='default' is-declaration-only='yes' id='7f49e879'/>
    <class-decl name='os_mutex' is-struct='yes' naming-typedef-id='186896b6' visibility='default' is-declaration-only='yes' id='627966d3'/>
    <function-type size-in-bits='64' id='11eaa4f5'>
      <parameter type-id='9c70c87c'/>
      <return type-id='e716bba3'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='describe.c' language='LANG_C11'>
    <class-decl name='gfy_gpu_info' size-in-bits='384' is-struct='yes' naming-typedef-id='6160d53a' visibility='default' id='95aff67b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='emulated' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='numa_node' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='workers' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='staging_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='route' type-id='2a3d0e72' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='reason' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gfy_gpu_info' type-id='95aff67b' id='6160d53a'/>
    <qualified-type-def type-id='6160d53a' const='yes' id='7e3157aa'/>
    <pointer-type-def type-id='7e3157aa' size-in-bits='64' id='27acbe80'/>
    <pointer-type-def type-id='27acbe80' size-in-bits='64' id='1ef0259e'/>
    <pointer-type-def type-id='9c313c2d' size-in-bits='64' id='5d6479ae'/>
    <function-decl name='gfy_route_bytes' mangled-name='gfy_route_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_route_bytes@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='2a3d0e72' name='route'/>
      <parameter type-id='5d6479ae' name='bytes'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_describe_gpu' mangled-name='gfy_describe_gpu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_describe_gpu@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='95e97e5e' name='gpu'/>
      <parameter type-id='1ef0259e' name='info'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='engine.c' language='LANG_C11'>
    <class-decl name='gfy_options' size-in-bits='384' is-struct='yes' naming-typedef-id='7c4cf979' visibility='default' id='2162c88a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='staging_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='workers' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='peers' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='no_kernels' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='flags' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gfy_options' type-id='2162c88a' id='7c4cf979'/>
    <qualified-type-def type-id='7c4cf979' const='yes' id='f40246c9'/>
    <pointer-type-def type-id='f40246c9' size-in-bits='64' id='02959759'/>
    <pointer-type-def type-id='243dd8e4' size-in-bits='64' id='db5c4c4a'/>
    <function-decl name='gfy_open' mangled-name='gfy_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_open@@GPUFERRY_0.1'>
      <parameter type-id='02959759' name='options'/>
      <parameter type-id='db5c4c4a' name='engine'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_close' mangled-name='gfy_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_close@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='pin.c' language='LANG_C11'>
    <typedef-decl name='gfy_pinned' type-id='ada0f7b6' id='08cb02ab'/>
    <pointer-type-def type-id='08cb02ab' size-in-bits='64' id='347c4a9c'/>
    <pointer-type-def type-id='347c4a9c' size-in-bits='64' id='55a99c82'/>
    <class-decl name='gfy_pinned' is-struct='yes' visibility='default' is-declaration-only='yes' id='ada0f7b6'/>
    <function-decl name='gfy_pin' mangled-name='gfy_pin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_pin@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='eaa32e2f' name='address'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='f0981eec' name='flags'/>
      <parameter type-id='55a99c82' name='pinned'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_unpin' mangled-name='gfy_unpin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_unpin@@GPUFERRY_0.1'>
      <parameter type-id='347c4a9c' name='pinned'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_pinned_address' mangled-name='gfy_pinned_address' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_pinned_address@@GPUFERRY_0.1'>
      <parameter type-id='347c4a9c' name='pinned'/>
      <parameter type-id='63e171df' name='device_address'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='wait.c' language='LANG_C11'>
    <typedef-decl name='gfy_stream' type-id='075513f9' id='2f705439'/>
    <pointer-type-def type-id='20f43445' size-in-bits='64' id='075513f9'/>
    <class-decl name='CUstream_st' is-struct='yes' visibility='default' is-declaration-only='yes' id='20f43445'/>
    <function-decl name='gfy_wait' mangled-name='gfy_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_wait@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_query' mangled-name='gfy_query' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_query@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='calls.c' language='LANG_C11'>
    <class-decl name='file_use' size-in-bits='8640' is-struct='yes' visibility='default' id='da0aac77'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='next' type-id='ccb0060f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='context' type-id='140ac9b9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='state' type-id='d559417b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='event' type-id='c4055b20' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='failure' type-id='706837b0' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gfy_file' size-in-bits='448' is-struct='yes' visibility='default' id='5507a862'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='member' type-id='514baab6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='engine' type-id='243dd8e4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='os' type-id='59bb158c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='flags' type-id='f0981eec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='lock' type-id='186896b6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='uses' type-id='ccb0060f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gfy_read_piece' size-in-bits='192' is-struct='yes' naming-typedef-id='65defcc4' visibility='default' id='6caaf595'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='dst' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='gfy_write_piece' size-in-bits='192' is-struct='yes' naming-typedef-id='a51f0a35' visibility='default' id='f7973536'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='src' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='CUevent' type-id='f42181b7' id='c4055b20'/>
    <typedef-decl name='gfy_file' type-id='5507a862' id='873d16e7'/>
    <typedef-decl name='gfy_read_piece' type-id='6caaf595' id='65defcc4'/>
    <typedef-decl name='gfy_write_piece' type-id='f7973536' id='a51f0a35'/>
    <typedef-decl name='os_file' type-id='45b177a6' id='bdbb554d'/>
    <pointer-type-def type-id='eb2dc9ef' size-in-bits='64' id='f42181b7'/>
    <qualified-type-def type-id='65defcc4' const='yes' id='2c2167f4'/>
    <pointer-type-def type-id='2c2167f4' size-in-bits='64' id='5696827a'/>
    <qualified-type-def type-id='a51f0a35' const='yes' id='de9e0905'/>
    <pointer-type-def type-id='de9e0905' size-in-bits='64' id='a1c874fd'/>
    <pointer-type-def type-id='da0aac77' size-in-bits='64' id='ccb0060f'/>
    <pointer-type-def type-id='873d16e7' size-in-bits='64' id='74db0a30'/>
    <pointer-type-def type-id='6270dd81' size-in-bits='64' id='140ac9b9'/>
    <pointer-type-def type-id='bdbb554d' size-in-bits='64' id='59bb158c'/>
    <pointer-type-def type-id='0e51461b' size-in-bits='64' id='d559417b'/>
    <class-decl name='CUevent_st' is-struct='yes' visibility='default' is-declaration-only='yes' id='eb2dc9ef'/>
    <class-decl name='os_file' is-struct='yes' visibility='default' is-declaration-only='yes' id='45b177a6'/>
    <function-decl name='gfy_read' mangled-name='gfy_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_read@@GPUFERRY_0.1'>
      <parameter type-id='74db0a30' name='file'/>
      <parameter type-id='eaa32e2f' name='dst'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='9c313c2d' name='offset'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_write' mangled-name='gfy_write' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_write@@GPUFERRY_0.1'>
      <parameter type-id='74db0a30' name='file'/>
      <parameter type-id='eaa32e2f' name='src'/>
      <parameter type-id='b59d7dce' name='bytes'/>
      <parameter type-id='9c313c2d' name='offset'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_read_batch' mangled-name='gfy_read_batch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_read_batch@@GPUFERRY_0.1'>
      <parameter type-id='74db0a30' name='file'/>
      <parameter type-id='5696827a' name='pieces'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_write_batch' mangled-name='gfy_write_batch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_write_batch@@GPUFERRY_0.1'>
      <parameter type-id='74db0a30' name='file'/>
      <parameter type-id='a1c874fd' name='pieces'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_file_sync' mangled-name='gfy_file_sync' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_file_sync@@GPUFERRY_0.1'>
      <parameter type-id='74db0a30' name='file'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <class-decl name='gpu_context' is-struct='yes' visibility='default' is-declaration-only='yes' id='6270dd81'/>
    <class-decl name='late_failure' is-struct='yes' visibility='default' is-declaration-only='yes' id='706837b0'/>
    <class-decl name='stream_state' is-struct='yes' visibility='default' is-declaration-only='yes' id='0e51461b'/>
  </abi-instr>
  <abi-instr address-size='64' path='file.c' language='LANG_C11'>
    <typedef-decl name='intptr_t' type-id='95e97e5f' id='33dbba72'/>
    <pointer-type-def type-id='74db0a30' size-in-bits='64' id='0ed0e6ee'/>
    <function-decl name='gfy_file_close' mangled-name='gfy_file_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_file_close@@GPUFERRY_0.1'>
      <parameter type-id='74db0a30' name='file'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_file_open' mangled-name='gfy_file_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_file_open@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='f0981eec' name='flags'/>
      <parameter type-id='0ed0e6ee' name='file'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_file_adopt' mangled-name='gfy_file_adopt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_file_adopt@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='33dbba72' name='descriptor'/>
      <parameter type-id='f0981eec' name='flags'/>
      <parameter type-id='0ed0e6ee' name='file'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_file_size' mangled-name='gfy_file_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_file_size@@GPUFERRY_0.1'>
      <parameter type-id='74db0a30' name='file'/>
      <parameter type-id='5d6479ae' name='bytes'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='tensors.c' language='LANG_C11'>
    <class-decl name='gfy_stored_tensor' size-in-bits='512' is-struct='yes' naming-typedef-id='958fdc06' visibility='default' id='8cdb615d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='tensor' type-id='5984ddd0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='stored_type' type-id='a88905a9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='gfy_stored_tensor' type-id='8cdb615d' id='958fdc06'/>
    <qualified-type-def type-id='958fdc06' const='yes' id='190fea16'/>
    <pointer-type-def type-id='190fea16' size-in-bits='64' id='b00dbc74'/>
    <function-decl name='gfy_read_tensors' mangled-name='gfy_read_tensors' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_read_tensors@@GPUFERRY_0.1'>
      <parameter type-id='74db0a30' name='file'/>
      <parameter type-id='b00dbc74' name='tensors'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='f0981eec' name='flags'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
    <function-decl name='gfy_write_tensors' mangled-name='gfy_write_tensors' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_write_tensors@@GPUFERRY_0.1'>
      <parameter type-id='74db0a30' name='file'/>
      <parameter type-id='b00dbc74' name='tensors'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='f0981eec' name='flags'/>
      <parameter type-id='2f705439' name='stream'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='peers.c' language='LANG_C11'>
    <pointer-type-def type-id='80f4b756' size-in-bits='64' id='7d3cd834'/>
    <pointer-type-def type-id='2a3d0e72' size-in-bits='64' id='626cb3a1'/>
    <function-decl name='gfy_peer_route' mangled-name='gfy_peer_route' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_peer_route@@GPUFERRY_0.1'>
      <parameter type-id='243dd8e4' name='engine'/>
      <parameter type-id='95e97e5e' name='from_gpu'/>
      <parameter type-id='95e97e5e' name='to_gpu'/>
      <parameter type-id='626cb3a1' name='route'/>
      <parameter type-id='7d3cd834' name='reason'/>
      <return type-id='e716bba3'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='gpu_context.c' language='LANG_C11'>
    <enum-decl name='gfy_route' naming-typedef-id='2a3d0e72' id='ab41a846'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='GFY_ROUTE_DIRECT' value='0'/>
      <enumerator name='GFY_ROUTE_SHORTCUT' value='1'/>
      <enumerator name='GFY_ROUTE_CHAIN' value='2'/>
      <enumerator name='GFY_ROUTE_PUMP' value='3'/>
      <enumerator name='GFY_ROUTE_CALLBACK' value='4'/>
      <enumerator name='GFY_ROUTE_HOST' value='5'/>
      <enumerator name='GFY_ROUTE_PEER_DIRECT' value='6'/>
      <enumerator name='GFY_ROUTE_PEER_STAGED' value='7'/>
    </enum-decl>
    <typedef-decl name='gfy_route' type-id='ab41a846' id='2a3d0e72'/>
    <function-decl name='gfy_route_name' mangled-name='gfy_route_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='gfy_route_name@@GPUFERRY_0.1'>
      <parameter type-id='2a3d0e72' name='route'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
