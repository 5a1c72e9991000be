from ogive._operators.diff import DIFF
from ogive._operators.digitize import DIGITIZE
from ogive._operators.histogram import BINCOUNT, HISTOGRAM
from ogive._operators.kde import KDE, KDE_GRADIENTS
from ogive._operators.quantile import QUANTILE, QUANTILE_GRADIENT

#: Every operator, by its name in src/operators/operators.cpp.
OPERATORS = {
    each.name: each
    for each in (HISTOGRAM, BINCOUNT, DIGITIZE, QUANTILE, QUANTILE_GRADIENT, KDE, KDE_GRADIENTS, DIFF)
}
