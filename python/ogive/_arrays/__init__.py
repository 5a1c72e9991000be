"""From the arrays of any library to views that the C++ library can use, and back."""
