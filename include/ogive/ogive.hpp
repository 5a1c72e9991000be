#pragma once

// Everything that needs no GPU toolchain.
#include "ogive/adjacent_difference.hpp"
#include "ogive/array_view.hpp"
#include "ogive/axis.hpp"
#include "ogive/checks.hpp"
#include "ogive/device.hpp"
#include "ogive/dispatch.hpp"
#include "ogive/dtype.hpp"
#include "ogive/error.hpp"
#include "ogive/event.hpp"
#include "ogive/histogram.hpp"
#include "ogive/kde.hpp"
#include "ogive/queue.hpp"
