from tests.emulator.fixtures import context, driver, pool, run_python  # noqa: F401
