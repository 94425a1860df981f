def twice(x, y):
    y[...] = 2 * x
