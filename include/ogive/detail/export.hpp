#pragma once

/// Marks what a back end's library exports. The rest is hidden, since every back end has its own build of
/// the same names.
#define OGIVE_EXPORT __attribute__((visibility("default")))
