"""The parts of ksweep that must be Python. common/python_helper.cpp starts them."""
