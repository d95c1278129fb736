"""The catalogs and packages that ship: the plain output of `typedops gen`."""
