//! What an architecture declares, and what its pipeline and externs mean.
