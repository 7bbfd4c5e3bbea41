name: cashew
description: Persistent thought-graph memory in one SQLite file, with no key needed
