/* Calls run_plugin.c through the PLT. */
int plugged_in(int n);

int main(void)
{
	return plugged_in(1) == 101 ? 0 : 1;
}
