"""Finding submissions that share more than chance explains. It changes no mark.

Each submission is read into pieces with features (`collecting`), pairs are scored by the features
that few others have (`scoring`), and the likeliest are written out for staff (`report`).
"""
