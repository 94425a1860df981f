"""The parts of ksweep that must be Python. common/helper/python_helper.cpp starts them."""
