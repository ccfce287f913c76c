"""The values that the paper prints for its wheel hubs and for aPY."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Hyperparameters:
    """There is no lambda_g, since the group lasso that it weighs is constant: see adaptation.py."""

    hidden: int  # units
    decay: float  # lambda_r, on the squared weights
    rho: float  # on the structure-matching loss
    gamma: float  # on distances to seen classes


HUBS = Hyperparameters(hidden=1200, decay=1e-3, rho=0.1, gamma=1.1)
APY = Hyperparameters(hidden=1600, decay=1e-4, rho=0.1, gamma=1.1)
RHO_SWEEP = (1e-3, 1e-2, 1e-1, 1.0, 10.0, 100.0)
