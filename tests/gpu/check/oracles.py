def twice(x, y):
    y[...] = 2 * x


def picks(x, y, work):
    y[...] = 2 * x[::work]
