"""The layouts of data sets. Recipes, readers and the command line all name them."""

from typing import Literal

DataFormat = Literal["folders", "table", "elan", "wlasl", "lsa64", "spoter", "kaggle", "keypoints", "phoenix"]
