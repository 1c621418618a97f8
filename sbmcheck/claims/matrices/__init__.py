"""Matrix quantities that several claims use: spectra, perturbations and discrepancy."""
