// Stands in for libcuda.so.1. cuda.bindings asks this one function for all the others, and the
// emulator's Python code answers. A child process finds this library on its search path, and
// imports the emulator only if it comes to use CUDA.
#include <stddef.h>
#include <stdint.h>

// From the interpreter, so that its headers need not be installed.
int PyGILState_Ensure(void);
void PyGILState_Release(int state), PyErr_Print(void), Py_DecRef(void *object);
void *PyImport_ImportModule(const char *name), *PyLong_AsVoidPtr(void *object);
void *PyObject_CallMethod(void *object, const char *name, const char *format, ...);

enum { SUCCESS = 0, NOT_INITIALIZED = 3 };

int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *found) {
  int state = PyGILState_Ensure();
  void *module = PyImport_ImportModule("tests.emulator.machine");
  void *address = module ? PyObject_CallMethod(module, "driver_function", "s", name) : NULL;
  if (address) *function = PyLong_AsVoidPtr(address);
  else PyErr_Print();
  if (found) *found = SUCCESS;
  Py_DecRef(address);
  Py_DecRef(module);
  PyGILState_Release(state);
  return address ? SUCCESS : NOT_INITIALIZED;
}

// These come before each launch, so they must cost nothing even when the driver is a null one.
static _Thread_local uint64_t current_context;

int set_context(uint64_t context) {
  current_context = context;
  return SUCCESS;
}

int get_context(uint64_t *context) {
  *context = current_context;
  return SUCCESS;
}

// The null driver.
int null_call(void) { return SUCCESS; }

int null_allocate(uint64_t *address) {
  static uint64_t next;
  *address = next += 256;
  return SUCCESS;
}
