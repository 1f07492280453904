/*
 * A small scheduler whose lists are laid out as OpenOCD expects FreeRTOS's. Its two tasks take
 * turns, and the second calls `reached` on its third turn.
 */
#include <stdint.h>

#define KEPT __attribute__((noipa))

struct item {
	uint32_t value;
	struct item *next, *previous;
	struct task *owner;
};

struct list {
	uint32_t count, unused[3];
	struct item *last;
};

struct task {
	uint32_t *top;
	struct item item;
	uint32_t unused[8];
	char name[16];
	_Alignas(8) uint32_t stack[128];
};

static struct task tasks[] = {{.name = "sensor"}, {.name = "logger"}};
struct task *volatile pxCurrentTCB;
struct list pxReadyTasksLists[1], xDelayedTaskList1, xDelayedTaskList2, xPendingReadyList;
struct list *pxDelayedTaskList, *pxOverflowDelayedTaskList;
uint32_t uxCurrentNumberOfTasks, uxTopUsedPriority, xSchedulerRunning;
volatile int sink;
extern char stack_top[];

KEPT void yield(void)
{
	__asm__ volatile("svc 0" ::: "memory");
	sink++;
}

KEPT void reached(int turn)
{
	sink = turn;
}

KEPT void sensor(void)
{
	for (;;)
		yield();
}

KEPT void logger(void)
{
	for (int turn = 1;; turn++) {
		if (turn == 3)
			reached(turn);
		yield();
	}
}

KEPT uint32_t *next_task(uint32_t *top)
{
	if (pxCurrentTCB)
		pxCurrentTCB->top = top;
	pxCurrentTCB = &tasks[pxCurrentTCB == tasks];
	return pxCurrentTCB->top;
}

__attribute__((naked, noipa)) void switch_tasks(void)
{
	__asm__("mrs r0, psp\nstmdb r0!, {r4-r11}\nbl next_task\n"
		"ldmia r0!, {r4-r11}\nmsr psp, r0\nmvn lr, #2\nbx lr");
}

static void add_task(struct task *task, void (*function)(void))
{
	task->top = task->stack + 128 - 16;
	task->top[13] = UINT32_MAX;
	task->top[14] = (uint32_t)function & ~1U;
	task->top[15] = 1 << 24;
	task->item = (struct item){.previous = pxReadyTasksLists->last, .owner = task};
	pxReadyTasksLists->last = &task->item;
	pxReadyTasksLists->count = ++uxCurrentNumberOfTasks;
}

KEPT void reset(void)
{
	extern char data_start[], data_end[], data_image[];
	for (int i = 0; i < data_end - data_start; i++)
		((volatile char *)data_start)[i] = data_image[i];
	add_task(&tasks[0], sensor);
	add_task(&tasks[1], logger);
	xSchedulerRunning = 1;
	__asm__ volatile("msr psp, %0" ::"r"(tasks[0].stack + 16));
	yield();
}

__attribute__((section(".vectors"), used)) static const void *const vectors[] = {
	stack_top, reset, [11] = switch_tasks};
