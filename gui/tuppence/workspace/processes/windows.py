"""A Job Object holds a process and all that it starts, and ends them when Tuppence's handle closes."""

import sys

if sys.platform == "win32":
    import ctypes
    import subprocess
    import threading
    from ctypes import wintypes

    _CREATE_SUSPENDED = 0x4  # so that it starts no child before it is in the job
    CREATION_FLAGS = subprocess.CREATE_NO_WINDOW | _CREATE_SUSPENDED

    _KILL_ON_JOB_CLOSE = 0x2000
    _BASIC_ACCOUNTING, _EXTENDED_LIMITS = 1, 9
    _QUOTA_TERMINATE_RESUME = 0x0100 | 0x0001 | 0x0800

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE

    class _Limits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION"""

        _fields_ = (
            ("times", ctypes.c_int64 * 2),
            ("flags", wintypes.DWORD),
            ("working_set", ctypes.c_size_t * 2),
            ("process_limit", wintypes.DWORD),
            ("affinity", ctypes.c_size_t),
            ("classes", wintypes.DWORD * 2),
            ("io", ctypes.c_uint64 * 6),
            ("memory", ctypes.c_size_t * 4),
        )

    class _Accounting(ctypes.Structure):
        """JOBOBJECT_BASIC_ACCOUNTING_INFORMATION"""

        _fields_ = (
            ("times", ctypes.c_int64 * 4),
            ("page_faults", wintypes.DWORD),
            ("total", wintypes.DWORD),
            ("active", wintypes.DWORD),
            ("terminated", wintypes.DWORD),
        )

    class JobObject:
        def __init__(self, suspended: subprocess.Popen[bytes]) -> None:
            self._closing = threading.Lock()
            self._handle = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
            process = wintypes.HANDLE(_kernel.OpenProcess(_QUOTA_TERMINATE_RESUME, False, suspended.pid))
            limits = _Limits(flags=_KILL_ON_JOB_CLOSE)
            try:
                if not (
                    _kernel.SetInformationJobObject(
                        self._handle, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits)
                    )
                    and _kernel.AssignProcessToJobObject(self._handle, process)
                ):
                    error = ctypes.WinError(ctypes.get_last_error())
                    suspended.kill()
                    self.close()
                    raise error
                ctypes.WinDLL("ntdll").NtResumeProcess(process)
            finally:
                _kernel.CloseHandle(process)

        def has_processes(self) -> bool:
            counts = _Accounting()
            _kernel.QueryInformationJobObject(
                self._handle, _BASIC_ACCOUNTING, ctypes.byref(counts), ctypes.sizeof(counts), None
            )
            return bool(counts.active)

        def terminate(self) -> None:
            with self._closing:
                if self._handle:
                    _kernel.TerminateJobObject(self._handle, 1)

        def close(self) -> None:
            with self._closing:
                _kernel.CloseHandle(self._handle)
                self._handle = wintypes.HANDLE()
