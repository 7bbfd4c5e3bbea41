"""The read path: parse the query, gather seeds, walk the graph, rank, and say how relevant each hit is."""
