"""Finding, downloading, reading, generating and splitting data sets."""
