#pragma once

/// Marks a public symbol of a shared library. Unmarked symbols are hidden.
#define OGIVE_EXPORT __attribute__((visibility("default")))

/// Marks a symbol exported only for Ogive's own back ends, bindings and tests. Any release may change it.
#define OGIVE_INTERNAL_EXPORT OGIVE_EXPORT
