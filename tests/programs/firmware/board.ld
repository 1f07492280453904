/* The memory of QEMU's mps2 machines. */
MEMORY
{
	flash : ORIGIN = DEFINED(flash_at) ? flash_at : 0, LENGTH = 256K
	ram : ORIGIN = DEFINED(ram_at) ? ram_at : 0x20000000, LENGTH = 64K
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
