NVCC := "$(CUDA_HOME)/bin/nvcc"
NVCCFLAGS := -O2 -gencode arch=compute_35,code=sm_35 -gencode arch=compute_80,code=\"sm_80,compute_80\"
CXXFLAGS := -I"$(CUDA_HOME)/include"

app: main.o device_link.o libscale.a
	$(CXX) $^ -L"$(CUDA_HOME)/lib64" -lcudart -lcudadevrt -lcuda -o $@

device_link.o: libscale.a
	$(NVCC) $(NVCCFLAGS) -dlink $^ -o $@

libscale.a: arithmetic.o state.o scale.o
	$(AR) rcs $@ $^

%.o: %.cu
	$(NVCC) $(NVCCFLAGS) -Xcompiler -Wall,-fPIC -MMD -MP -dc $< -o $@

-include *.d
