"""The frozen supervised Bayesian model of Zhao, Cong and Sun."""
