"""Class shares and the accuracy of models, each with an exact interval."""
