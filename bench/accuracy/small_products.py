"""Small matrix products with serial work between them, during which OpenBLAS's workers poll."""

import importlib
import time

# Imported by name, so that checking this file's types does not need NumPy.
numpy = importlib.import_module("numpy")


def main() -> None:
    matrix = numpy.arange(200 * 200, dtype=float).reshape(200, 200) % 7
    products_s = 0.0
    checksum = 0.0
    for _ in range(200):
        start_s = time.perf_counter()
        product = matrix @ matrix
        products_s += time.perf_counter() - start_s
        checksum += product[3, 5] + sum(number % 7 for number in range(100_000))
    print("products_s", products_s)
    print("checksum", checksum)


if __name__ == "__main__":
    main()
