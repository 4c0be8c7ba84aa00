# SPDX-License-Identifier: GPL-2.0
"""All that the runner knows of the guests' architecture. guest/x86.c is the agent's share."""

NAME = "x86_64"
DEBIAN = "amd64"
FOLDER = "x86"
TRIPLET = "x86_64-linux-gnu"
LOADER = "ld-linux-x86-64.so.2"
IMAGE = "arch/x86/boot/bzImage"

QEMU = "qemu-system-x86_64"
# Without RDRAND in the model, all randomness comes from the seed.
CPU = "Nehalem"
# With large pages, such a kernel overwrites a module's code when it unloads it, and a kept QEMU has
# to translate that again for every case. Only one that can run under Xen boots without them.
CPU_WITHOUT_LARGE_PAGES = f"{CPU},-pse"
BETTER_WITHOUT_LARGE_PAGES = ("ARCH_HAS_EXECMEM_ROX", "PARAVIRT_XXL")
MAILBOX_ADDRESS = 1 << 32
# The mailbox is a memory module, and the agent pauses the guest through the panic device.
DEVICES = ("-device", f"pc-dimm,memdev=mailbox,addr={MAILBOX_ADDRESS:#x}",
           "-device", "pvpanic,events=1")
SERIAL_PORT = "uart8250,io,0x3f8"
# The kernel is not to use the mailbox, nor set aside bounce buffers because it is above 4 GiB.
COMMAND_LINE = "acpi_no_memhotplug swiotlb=noforce no_timer_check tsc=reliable unknown_nmi_panic"
# On QEMU 10 the HPET, once the kernel has used it, goes on ticking through all idle time.
QUIET_WHEN_IDLE = ("hpet=disable",)
# The monitor's command that makes a guest panic wherever it is, and the report that it starts.
INTERRUPT = "inject-nmi"
INTERRUPTED = r"Uhhuh\. NMI received"

# In the kernel's reports: the faulting instruction, the lines that only show registers, and the
# functions through which a trap is taken.
INSTRUCTION = "RIP: 0010:"
# That instruction, if it is where modules are loaded but has no name.
IN_NO_MODULE = r"^RIP: 0010:0xffffffff[a-f][0-9a-f]{7}$"
REGISTERS = r"R[A-Z0-9]{2}|CR\d|[CFG]S|DR\d|PGD"
TRAP_FUNCTIONS = (r"exc_|asm_|sysvec|do_user_addr|nmi|default_do_nmi|io_check|unknown_nmi|gp_|"
                  r"end_repeat_nmi")
# Where a CPU waits when it has nothing to run.
IDLE_FUNCTIONS = r"(pv_)?native_safe_halt|default_idle"

# In objdump's listing: the relocations that count from the next instruction, and an instruction
# that puts a number in a register.
RELATIVE_RELOCATIONS = ("R_X86_64_PC32", "R_X86_64_PLT32")
LOADS_NUMBER = r"mov +\$(0x[0-9a-f]+),(%\w+)"

# The members of struct pt_regs, as far as gdb needs them.
_SAVED = dict(zip("r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi".split(), range(15)),
              rip=16, rsp=19)
# For gdb, at the start of a function whose first argument is a pt_regs: shows the code that was
# interrupted. The real registers come back before the guest goes on.
GDB_TO_SAVED_REGISTERS = [
    "set $saved = (unsigned long *)$rdi", *(f"set $real_{name} = ${name}" for name in _SAVED),
    *(f"set ${name} = $saved[{index}]" for name, index in _SAVED.items()),
    "define hook-continue", "if $saved", *(f"set ${name} = $real_{name}" for name in _SAVED),
    "set $saved = 0", "end", "end"]
# R_X86_64_64, R_X86_64_32 and R_X86_64_32S
ABSOLUTE_RELOCATIONS = (1, 10, 11)
NO_OPERATION = r"(data16 |cs )*nop|xchg +%ax,%ax"
