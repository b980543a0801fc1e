"""A stand-in for google.colab, after the public source of googlecolab/colabtools."""
