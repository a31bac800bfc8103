"""From a data set's files to a corpus that is read, split and ready to train on."""
