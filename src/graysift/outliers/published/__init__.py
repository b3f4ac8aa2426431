"""The statistics of Pugh (2013) and of Obikee & Okoli (2021)."""
