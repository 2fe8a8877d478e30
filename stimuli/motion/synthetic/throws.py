def synthetic_throw(style, hand):
    raise NotImplementedError
