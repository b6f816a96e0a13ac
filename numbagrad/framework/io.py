"""Paddle's path to saving and loading."""

from numbagrad.checkpoint.files import async_save, clear_async_save_task_queue, load, save

__all__ = ["async_save", "clear_async_save_task_queue", "load", "save"]
