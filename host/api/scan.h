/* Reading a slice as the settings ask. */
#pragma once

#include "scan/scan.h"

/* sl_scan_read, and then the recipe of --prepare. */
sl_status sl_scan_prepare(sl_error *error, const sl_volume *volume, sl_hash hash,
                          const sl_settings *settings, sl_scan **scan);
