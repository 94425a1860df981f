"""The parts of a worker that must be Python. worker/host/python_helper.cpp starts them."""
