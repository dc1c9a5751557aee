/* Added to a copy of the extension, so that a test can give it a card that echoes its frames. */
#include "emulator/datadev/model.h"

GFY_VISIBLE gfy_status card_plug_in(void);
GFY_VISIBLE int card_count_received(void);
GFY_VISIBLE gfy_status card_unplug(void);

gfy_status card_plug_in(void)
{
    return model_start(&(struct model_plan){.loops_back = true});
}

int card_count_received(void)
{
    return (int)model_count().received;
}

gfy_status card_unplug(void)
{
    return model_stop();
}
