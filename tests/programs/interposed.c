/* A library, and with -DPROGRAM a program that has its own copy of each of its variables. */
#ifdef PROGRAM
extern int copied;
int preempted = 20;
int crash(void);

int main(void)
{
	copied = 10;
	return crash();
}
#else
int copied = 1, preempted = 2;
extern int nickname __attribute__((weak, alias("copied")));
int *volatile nowhere;

int crash(void)
{
	return *nowhere = copied + preempted;
}
#endif
