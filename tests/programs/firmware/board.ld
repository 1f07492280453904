/* The memory of QEMU's mps2 machines. */
MEMORY
{
	flash : ORIGIN = 0, LENGTH = 256K
	ram : ORIGIN = 0x20000000, LENGTH = 64K
}
ENTRY(reset)
SECTIONS
{
	.text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
	.ARM.exidx : { *(.ARM.exidx*) } > flash
	.data : { data_start = .; *(.data*) data_end = .; } > ram AT > flash
	data_image = LOADADDR(.data);
	.bss : { *(.bss*) } > ram
	stack_top = ORIGIN(ram) + LENGTH(ram);
}
