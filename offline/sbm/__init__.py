"""Fitting the supervised Bayesian model of Zhao, Cong and Sun (CIKM 2016)."""
