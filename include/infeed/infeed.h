#pragma once

#include "infeed/dataset.h"
#include "infeed/error.h"
#include "infeed/fields.h"
#include "infeed/host.h"
#include "infeed/inspect.h"
#include "infeed/loader.h"
#include "infeed/log.h"
#include "infeed/stats.h"
#include "infeed/stream.h"
#include "infeed/tensor.h"
#include "infeed/transforms.h"
#include "infeed/value.h"
