#pragma once

#include "kde/workspace.hpp"
#include "ogive/kde.hpp"

namespace ogive::detail {

/// Computes a KDE with any options, on a whitened copy of the points. The arguments are already checked.
void staged_kde(const Workspace& workspace, const ArrayView& samples, const ArrayView& queries,
                const ArrayView& density, const Bandwidth& bandwidth, const KdeOptions& options);

}  // namespace ogive::detail
