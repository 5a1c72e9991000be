#pragma once

#include "kde/workspace.hpp"
#include "ogive/kde.hpp"

namespace ogive::detail {

/// Any KDE, by whitening its points into scratch. The arguments have been checked, and points are (n, d).
void estimate(const Workspace& workspace, const ArrayView& samples, const ArrayView& queries,
              const ArrayView& density, const Bandwidth& bandwidth, const KdeOptions& options);

}  // namespace ogive::detail
