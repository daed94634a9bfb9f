"""The playground: a page that draws a network while the real engine trains it. `glassnet play` serves it."""
