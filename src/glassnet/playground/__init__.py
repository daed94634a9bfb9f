"""The playground: a page that draws a network while the real engine trains it, in a browser or a notebook."""
