from droidlab_check import baseline


@baseline("best.p")
def top_row(test_images):
    """The brightness of the top row."""
    return [int(image[0].mean() > 128) for image in test_images]
