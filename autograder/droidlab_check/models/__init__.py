"""Running the model files that `model_file` marks. These modules import Keras or PyTorch on use."""
