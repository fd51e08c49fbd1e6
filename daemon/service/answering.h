#pragma once

// TRANSITION: include daemon/service/worker_pool.h instead, and delete this file.
#include "daemon/service/worker_pool.h"
