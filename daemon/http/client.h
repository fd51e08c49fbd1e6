#pragma once

// TRANSITION: include connectors/http/client.h instead, and delete this file.
#include "connectors/http/client.h"
