"""For an assignment's `data.py`: reading folders and archives, and splitting data by a secret."""

import pkgutil

# In a clone, the course's modules of this package lie under solutions/.
__path__ = pkgutil.extend_path(__path__, __name__)
