"""Reading which frames are good, and where the defects of the others are. Nothing here needs torch."""
