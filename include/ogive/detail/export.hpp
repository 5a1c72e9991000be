#pragma once

/// Marks a public symbol of a shared library. Unmarked symbols are hidden.
#if !defined(_WIN32)
#define OGIVE_EXPORT __attribute__((visibility("default")))
#elif defined(OGIVE_BUILDING_CORE)
#define OGIVE_EXPORT __declspec(dllexport)
#else
#define OGIVE_EXPORT __declspec(dllimport)
#endif

/// Marks a symbol exported only for Ogive's own back ends, bindings and tests. Any release may change it.
#define OGIVE_INTERNAL_EXPORT OGIVE_EXPORT
