#pragma once

/// Marks what a library exports for its users. Whatever has no mark is hidden.
#define OGIVE_EXPORT __attribute__((visibility("default")))

/// Marks what the core exports only for Ogive's own back ends, bindings and tests. Any release may change it.
#define OGIVE_INTERNAL_EXPORT OGIVE_EXPORT
